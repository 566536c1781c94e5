# Runs the command on stdin in a bash that outlives this script. With none, it only
# ends that bash. $1 names the shell. The command writes to this script's own output.
base=$XDG_RUNTIME_DIR/belljar-shell-$1
IFS= read -r -d '' command
exec 8>>"$base.lock"
flock 8

shell= state=
[[ -e $base ]] && read -r shell state <"$base"
# A shell is still busy if the caller of its last command left.
if [[ $shell && (-z $command || $state == busy) ]]; then
	kill -KILL -- "-$shell" 2>/dev/null
	shell=
	: >"$base"
fi
[[ $command ]] || exit 0
if ! kill -0 "$shell" 2>/dev/null; then
	rm -f "$base.in" "$base.done"
	mkfifo "$base.in" "$base.done" || exit
	set -m
	bash -s <>"$base.in" &>/dev/null 8>&- &
	shell=$!
	set +m
fi

echo "$shell busy" >"$base"
printf %s "$command" >"$base.command"
exec 6<>"$base.in" 7<>"$base.done"
: >"$base.status"
# The pipe only wakes this script, as a read that times out may have taken a part of a line.
printf 'eval "$(<%q)" </dev/null >/proc/%d/fd/1 2>/proc/%d/fd/2\necho $? >>%q; echo 1<>%q\n' \
	"$base.command" $$ $$ "$base.status" "$base.done" >&6
until read -r status <"$base.status"; do
	if ! kill -0 "$shell" 2>/dev/null; then
		echo "The shell has exited. The next command starts a new one." >&2
		: >"$base"
		exit 1
	fi
	read -r -t 0.2 <&7
done
echo "$shell idle" >"$base"
exit "$status"
