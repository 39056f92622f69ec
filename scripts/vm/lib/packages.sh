# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Debian packages: installed from the machine's suite, or fetched from another.

DEBIAN_KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg

on_debian()
{
	grep -qx 'ID=debian' "${OS_RELEASE:-/etc/os-release}" 2>/dev/null
}

# look_for PACKAGE...: where we cannot install, dies with the command that does.
look_for()
{
	local package sign fedora arch name install missing=() names=()

	case $(grep -E '^ID(_LIKE)?=' "${OS_RELEASE:-/etc/os-release}") in
	*debian*) install='run: apt-get install' ;;
	*fedora*) install='run: dnf install' ;;
	*arch*) install='run: pacman -S' ;;
	*) install="install your distribution's counterparts of Debian's" ;;
	esac
	while IFS=$'\t' read -r package sign fedora arch; do
		[[ " $* " == *" $package "* ]] || continue
		! compgen -G "$sign" >/dev/null || [[ $sign != /* ]] || continue
		! command -v "$sign" >/dev/null || continue
		case $install in
		*dnf*) name=$fedora ;;
		*pacman*) name=$arch ;;
		*) name=- ;;
		esac
		missing+=("$sign") names+=("${name/#-/$package}")
	done < <(table "$SCRIPTS/vm/packages.tsv")
	((${#missing[@]} == 0)) || die "not installed: ${missing[*]}" \
		"$install $(printf '%s\n' "${names[@]}" | sort -u | xargs)"
}

# need PACKAGE...: installs those rows of packages.tsv that are missing.
need()
{
	local item installed missing=() sudo=()

	if ! on_debian; then
		look_for "$@"
		return
	fi
	installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null) || true
	for item; do
		[[ $'\n'$installed$'\n' == *$'\n'"installed $item"$'\n'* ]] ||
			missing+=("$item")
	done
	((${#missing[@]})) || return 0

	if ((EUID)); then
		say "installing ${missing[*]} needs root"
		sudo=(sudo)
		sudo true || die "cannot become root" \
			"as root, run: apt-get install ${missing[*]}"
	fi
	# One broken third-party source must not stop the installation.
	mkdir -p "$CACHE"
	flock "$CACHE/apt.lock" "${sudo[@]}" apt-get -qq update >&2 || true
	step "installing ${missing[*]}" "$CACHE/apt.log" \
		flock "$CACHE/apt.lock" "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
		apt-get -y -o DPkg::Lock::Timeout=600 --no-install-recommends \
		install "${missing[@]}"
}

# debian_mirror SUITE: the mirror that this machine's apt uses for its kind.
debian_mirror()
{
	local label=Debian uri

	[[ $1 != *-security ]] || label=Debian-Security
	# shellcheck disable=SC2016
	uri=$(apt-get indextargets --format '$(REPO_URI)' "Label: $label" | sed -n 1p)
	if [[ -z $uri ]]; then
		# Without downloaded lists there are no labels to go by.
		# shellcheck disable=SC2016
		uri=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' |
			grep -E "/${label,,}/?\$" | sed -n 1p) || true
	fi
	# sid has no such mirror of its own. It is usually beside the main one.
	[[ $uri || $label == Debian ]] || uri=$(debian_mirror stable | sed 's,/*$,-security/,')
	[[ -n $uri ]] && printf '%s\n' "$uri"
}

# private_apt STATE TOOL ARGS...: apt-get or apt-cache on a state of our own.
private_apt()
{
	"$2" -o Dir::Etc::SourceList="$1/sources.list" -o Dir::Etc::SourceParts=- \
		-o Dir::State::Lists="$1/lists" -o Dir::Cache="$1/cache" \
		-o Dir::State::status=/dev/null -o Acquire::Languages=none \
		-o Acquire::Retries=2 -o APT::Sandbox::User="$(id -un)" "${@:3}"
}

# private_apt_update STATE TYPE SUITE...: gets the signed indexes of TYPE, which
# is deb or deb-src.
private_apt_update()
{
	local state=$1 type=$2 suite mirror

	shift 2
	mkdir -p "$state/lists/partial" "$state/cache/archives/partial"
	for suite; do
		mirror=$(debian_mirror "$suite") || continue
		echo "$type [signed-by=$DEBIAN_KEYRING] $mirror $suite main"
	done >"$state/sources.list"
	[[ -s $state/sources.list ]] || die "apt knows no Debian mirror for $*"
	# A suite that is gone shows later, as a package that is not found.
	private_apt "$state" apt-get -qq update >&2 || true
}

# fetch_package SUITE PACKAGE: prints the directory it is unpacked in.
fetch_package() { fetch_from_suite deb "$@"; }

# fetch_source_package SUITE PACKAGE: the same for its upstream source.
fetch_source_package() { fetch_from_suite deb-src "$@"; }

fetch_from_suite()
(
	local type=$1 suite=$2 package=$3
	local target=$BUILD_ROOT/packages/$suite-$package-$type

	if [[ ! -d $target ]]; then
		on_debian || die "$package is taken from Debian $suite, which needs apt" \
			"install it yourself"
		make_scratch
		say "fetching $package from Debian $suite"
		private_apt_update "$SCRATCH/apt" "$type" "$suite"
		cd "$SCRATCH" && mkdir unpacked || exit
		if [[ $type == deb ]]; then
			private_apt "$SCRATCH/apt" apt-get -qq download "$package" &&
				dpkg-deb -x ./*.deb unpacked
		else
			private_apt "$SCRATCH/apt" apt-get -qq source --download-only \
				--tar-only --only-source "$package" &&
				tar -xf ./*.orig.tar.?z -C unpacked --strip-components=1
		fi >&2 || die "cannot download $package from Debian $suite"
		publish unpacked "$target"
	fi
	printf '%s\n' "$target"
)
