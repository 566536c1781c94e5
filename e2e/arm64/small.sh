#!/bin/sh
# Does by hand, in the image's root folder, the little of the packages' own set-up
# that the agent needs. The test appends the real recipe's choice of modules.
set -eu
PATH=$PATH:/usr/sbin:/sbin

release=$(ls usr/lib/modules)
for folder in bin sbin lib; do
	[ -e $folder ] || ln -s usr/$folder $folder
done
mkdir -p boot/belljar dev proc sys run tmp
mv "boot/vmlinuz-$release" boot/belljar/kernel
depmod --basedir . "$release"
install -d -o 1000 -g 1000 home/user
modprobe() { command modprobe --dirname "$PWD" --config /dev/null "$@"; }
