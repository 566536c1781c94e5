#!/bin/sh
# Runs as root inside the new image, once its packages and files are in place.
set -eu

# The kernel is unpacked rather than installed, which would bring in an
# initramfs builder. All that is in /boot/belljar leaves the root disk and is
# stored beside it.
cd /tmp
package=$(apt-cache depends "linux-image-cloud-$(dpkg --print-architecture)" | sed -n 's/^ *Depends: //p')
apt-get -o APT::Sandbox::User=root download "$package"
dpkg-deb -x "$package"_*.deb kernel
release=${package#linux-image-}
mkdir -p /usr/lib/modules /boot/belljar
mv "kernel/usr/lib/modules/$release" /usr/lib/modules/
mv "kernel/boot/vmlinuz-$release" /boot/belljar/kernel
rm -r kernel "$package"_*.deb
depmod "$release"

# Each line of modules.txt names a group and its modules: what a platform needs to
# reach its disks and its stream, or what every guest needs for its network. They are
# stored unpacked, and numbered in the order of loading.
while read -r group names; do
	dir=/boot/belljar/modules/$group
	mkdir -p "$dir"
	n=10
	for file in $(modprobe -S "$release" -a --show-depends $names | awk '$1 == "insmod" && !seen[$2]++ { print $2 }'); do
		xz -dc "$file" >"$dir/$n-$(basename "$file" .xz)"
		n=$((n + 1))
	done
done </etc/belljar/modules.txt

# The sound server is only unpacked too, as installing it would bring in FFmpeg.
apt-get -o APT::Sandbox::User=root download pulseaudio
dpkg-deb -x pulseaudio_*.deb sound
cp -a sound/usr/bin sound/usr/lib /usr/
rm -r sound pulseaudio_*.deb
pulseaudio --version

useradd --create-home --uid 1000 --shell /bin/bash user
install -d -o user -g user /home/user/Documents /home/user/Downloads

# The name is constant because Chromium's profile lock holds it. Nothing of the
# building computer's own name or resolver stays.
echo belljar >/etc/hostname
printf '127.0.0.1 localhost belljar\n::1 localhost\n' >/etc/hosts
echo 'nameserver 127.0.0.1' >/etc/resolv.conf
dbus-uuidgen >/etc/machine-id

# Links and file types open through the wrapper in /usr/local/bin.
sed -i 's|^Exec=/usr/bin/chromium|Exec=/usr/local/bin/chromium|' /usr/share/applications/chromium.desktop
update-alternatives --install /usr/bin/x-www-browser x-www-browser /usr/local/bin/chromium 200
update-desktop-database

rsvg-convert --output /etc/belljar/wallpaper.png /etc/belljar/wallpaper.svg

# The root disk keeps whole seconds only. Fontconfig compares times exactly,
# and would read every font again at each boot.
find -L /usr/share/fonts /usr/local/share/fonts -type d -exec touch -d 2020-01-01 {} +
fc-cache --system-only --really-force
