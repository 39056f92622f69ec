# shellcheck shell=bash
# What the guest gets besides /usr: a root that it unpacks into its own memory.

# All that it sees of /etc: what programs need to find their libraries and tables.
SHARED_ETC=(alternatives iproute2 ld.so.cache libibverbs.d libnl-3 protocols services)

# pack_guest_root ROOT JOB COMMANDS START: fills START, the guest's /run/start.
# JOB's files appear in /run/job. Little is in the archive, as unpacking is slow.
pack_guest_root()
{
	local new=$SCRATCH/root name

	mkdir -p "$new"/{dev,etc,proc,run,sys,tmp,usr,var/tmp} "$4"/{dev,etc}
	for name in bin lib lib64 sbin; do
		ln -s "usr/$name" "$new/$name"
	done
	ln -s /run "$new/var/run"
	ln -s /proc/mounts "$new/etc/mtab"
	for name in "${SHARED_ETC[@]}"; do
		[[ -e $1/etc/$name ]] || continue
		cp -RH "$1/etc/$name" "$4/etc"
		ln -s "/run/start/etc/$name" "$new/etc"
	done
	ln -s /proc/self/fd "$4/dev"
	ln -s fd/0 "$4/dev/stdin"
	ln -s fd/1 "$4/dev/stdout"
	ln -s fd/2 "$4/dev/stderr"
	printf '%s\n' root:x:0:0::/tmp:/bin/bash nobody:x:65534:65534::/:/bin/false >"$new/etc/passwd"
	printf '%s\n' root:x:0: nogroup:x:65534: >"$new/etc/group"
	printf '%s\n' '127.0.0.1 localhost' '::1 localhost' >"$new/etc/hosts"
	cp "$SCRIPTS/vm/guest/fstab" "$new/etc"
	cp -r "$SCRIPTS/vm/guest" "$4"
	ln -s start/guest "$new/run"
	printf '%s\n' "$3" >"$new/run/commands"
	chmod -R a+rX "$4"
	tar -cf "$4/root.tar" --owner=0 --group=0 --mode=a+rX -C "$new" .
	tar -rf "$4/root.tar" --owner=0 --group=0 --mode=a+rX -C "$2" --transform 's,^\.,./run/job,S' .
}
