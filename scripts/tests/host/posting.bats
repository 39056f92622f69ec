#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# make send and make dist. The mails never leave the test's directory.

load ../helpers

identity()
{
	export XDG_CACHE_HOME=${XDG_CACHE_HOME:-$HOME/.cache}
	export HOME=$WORK GIT_CONFIG_COUNT=2
	export GIT_CONFIG_KEY_0=user.name GIT_CONFIG_VALUE_0='Posting test'
	export GIT_CONFIG_KEY_1=user.email GIT_CONFIG_VALUE_1=$1
	export OUT=$WORK/out
}

tree_of() { git -C "$1" rev-parse 'HEAD^{tree}'; }

# small_clone DIR: what send.sh takes for a real clone.
small_clone()
{
	small_kernel "$1"
	mkdir "$1/scripts"
	cp "$("$SCRIPTS/fetch.sh")/scripts/get_maintainer.pl" "$1/scripts"
	test_git -C "$1" commit -q --allow-empty -m 'Some history'
}

# shazam REPO MAILS: applies them as a maintainer would.
shazam()
{
	local mail n=0

	# b4 leaves out the Message-IDs when it only writes files.
	for mail in "$2"/*.eml; do
		echo 'From test Thu Jan  1 00:00:00 1970'
		grep -qi '^Message-Id:' "$mail" || echo "Message-Id: <$((n++))@posting.internal>"
		# b4 0.12 cannot read a folded Subject.
		perl -0777 -pe '1 while s/^(Subject:.*)\n[ \t]/$1 /m' "$mail"
	done >series.mbox
	(cd "$1" && PATH=/usr/bin:$PATH b4 --offline-mode shazam -m ../series.mbox </dev/null)
}

@test "a placeholder identity is refused" {
	for email in you@example.com root@localhost a@host.invalid 1@users.noreply.host.org ''; do
		identity "$email"
		ADOPT=yes run -2 "$SCRIPTS/send.sh"
		says 'is not an identity to post under'
	done
	[[ ! -e $OUT ]]
}

@test "adopted mails come back through b4 shazam as the same tree" {
	identity test@posting.internal
	ADOPT=yes run -0 "$SCRIPTS/send.sh"
	says 'b4 send'
	run -1 grep -rE '^base-commit:|noreply' out/*/mails
	grep -q 'linux-rdma@vger.kernel.org' out/1-fixes/mails/0000-*
	grep -q 'linux-s390@vger.kernel.org' out/2-tracker/mails/0000-*

	"$SCRIPTS/apply.sh" expected
	small_kernel linux
	shazam linux out/1-fixes/mails
	shazam linux out/2-tracker/mails
	[[ $(tree_of linux) == "$(tree_of expected)" ]]
	[[ $(git -C linux log base.. --format='%ae %(trailers:key=Signed-off-by,valueonly)' |
		sort -u | grep .) == 'test@posting.internal Posting test <test@posting.internal>' ]]

	ADOPT=yes run -2 "$SCRIPTS/send.sh"
	says 'may hold your edits'
}

@test "unasked, nothing is signed off; a real clone is named as the base and not changed" {
	small_clone linux
	before=$(fingerprint linux)
	identity test@posting.internal
	LINUX=linux WHICH=1-fixes run -0 "$SCRIPTS/send.sh"
	says 'a preview'
	run -1 grep -r '^Signed-off-by' out/1-fixes/mails
	grep -q "^base-commit: $(git -C linux rev-parse HEAD)" out/1-fixes/mails/0000-*
	[[ $(fingerprint linux) == "$before" ]]
}

@test "2-tracker is based on a clone that has 1-fixes without its reproducers" {
	fixes=("$TOP"/patches/1-fixes/*.patch)
	small_clone linux
	test_git -C linux am -q "${fixes[@]:0:${#fixes[@]}-1}"
	identity test@posting.internal
	LINUX=linux WHICH=2-tracker run -0 "$SCRIPTS/send.sh"
	grep -q "^base-commit: $(git -C linux rev-parse HEAD)" out/2-tracker/mails/0000-*
}

@test "the mboxes, the combined diff and the archive each give the series" {
	OUT=dist "$SCRIPTS/dist.sh"
	"$SCRIPTS/apply.sh" expected
	small_kernel linux
	test_git -C linux am -q "$WORK"/dist/{1-fixes,2-tracker}.mbox
	[[ $(tree_of linux) == "$(tree_of expected)" ]]

	git -C linux checkout -q base
	git -C linux apply --index "$WORK/dist/syz-test.diff"
	[[ $(git -C linux diff -U0 main | grep '^[-+][^-+]') == $'+\tdefault y' ]]

	tar -xf dist/rdma-gid-tracker.tar.gz
	make -C rdma-gid-tracker drift
}
