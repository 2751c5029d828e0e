#!/usr/bin/env bash
# Installs whatever the named jobs (the cases below) need and the machine lacks.
set -euo pipefail

has() { PATH="$PATH:/usr/sbin:/sbin" command -v "$1" >/dev/null; }
has_postgres() { has initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null; }
links_pcap() { echo 'int main(void) { return 0; }' | cc -x c - -lpcap -o /dev/null 2>/dev/null; }

missing=()
# Takes the package's name on Debian and on Fedora.
want() { if has apt-get; then missing+=("$1"); else missing+=("$2"); fi; }

has cargo || { echo "Rust is missing: install it with rustup, then run this again." >&2; exit 2; }
for job in "$@"; do
    case $job in
        build)
            has cc || want build-essential gcc
            links_pcap || want libpcap-dev libpcap-devel
            ;;
        fuzz)
            has c++ || want g++ gcc-c++
            ;;
        test)
            has faketime || want faketime libfaketime
            has pdftotext || want poppler-utils poppler-utils
            has_postgres || want postgresql postgresql-server
            python3 -c 'import ensurepip' 2>/dev/null || want python3-venv python3
            # Live capture is tested between network namespaces, which only Linux has.
            [ "$(uname)" = Linux ] || continue
            has ip || want iproute2 iproute
            has nsenter || want util-linux util-linux
            has curl || want curl curl
            has systemd-analyze || want systemd systemd
            has openssl || want openssl openssl
            has node || want nodejs nodejs
            has nft || want nftables nftables
            has setcap || want libcap2-bin libcap
            ;;
        peers)
            has npm || want npm npm
            has unzip || want unzip unzip
            has openssl || want openssl openssl
            python3 -c 'import ensurepip' 2>/dev/null || want python3-venv python3
            ;;
        browser)
            has "${CHROMIUM:-chromium}" || has chromium-browser || want chromium chromium
            ;;
        deb)
            has dpkg || { echo "The .deb is built on Debian, Ubuntu or one of their kin." >&2; exit 2; }
            has dpkg-shlibdeps || missing+=(dpkg-dev)
            has python3 || missing+=(python3)
            ;;
        test-deb)
            for program in lintian zsh fish; do has $program || missing+=("$program"); done
            has mandb || missing+=(man-db)
            has systemd-analyze || missing+=(systemd)
            [ -f /usr/share/bash-completion/bash_completion ] || missing+=(bash-completion)
            ;;
        kernel)
            has qemu-system-x86_64 || want qemu-system-x86 qemu-system-x86-core
            has busybox || want busybox busybox
            ;;
        pdfa | licences | cross)
            # Neither Debian nor Fedora packages what these take, so it comes from conda-forge.
            has micromamba || { echo "micromamba is missing: install it, then run this again." >&2; exit 2; }
            ;;
        bench)
            has rg || want ripgrep ripgrep
            has_postgres || want postgresql postgresql-server
            has squid || want squid squid
            [ -x /usr/bin/time ] || want time time
            # Fedora has no package of it, and there the comparison is skipped.
            has ndpiReader || ! has apt-get || missing+=(libndpi-bin)
            python3 -c 'import ensurepip' 2>/dev/null || want python3-venv python3
            ;;
        lint)
            has shellcheck || want shellcheck ShellCheck
            has pyflakes3 || has pyflakes || want pyflakes3 python3-pyflakes
            has mypy || want mypy python3-mypy
            has clang-14 || want clang-14 clang14
            has clang-format-14 || want clang-format-14 clang14-tools-extra
            has llvm-strip-14 || want llvm-14 llvm14
            [ -f /usr/include/bpf/bpf_helpers.h ] || want libbpf-dev libbpf-devel
            { cargo fmt --version && cargo clippy --version; } >/dev/null 2>&1 || rustup component add rustfmt clippy
            ;;
        *) echo "unknown job: $job" >&2; exit 2 ;;
    esac
done
# Takes a directory under target/, a program that shows it to be there, and the packages.
from_conda() {
    local prefix
    prefix=$(cd "$(dirname "$0")/.." && pwd)/target/$1
    [ -x "$prefix/bin/$2" ] || micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "${@:3}"
}

# Takes a directory under target/, and the packages.
from_pypi() {
    local prefix
    prefix=$(dirname "$0")/../target/$1
    [ "$(cat "$prefix/installed" 2>/dev/null)" != "$*" ] || return 0
    python3 -m venv "$prefix"
    "$prefix/bin/pip" install --quiet --disable-pip-version-check "${@:2}"
    echo "$*" >"$prefix/installed"
}

# What is installed in target/ needs the system's packages, so it comes last.
finish() {
    local root
    root=$(dirname "$0")/..
    case " $* " in *" peers "*) "$root/tests/peers/install.sh" ;; esac
    case " $* " in *" kernel "*) "$root/tests/kernel/fetch.sh" ;; esac
    case " $* " in *" pdfa "*) from_conda verapdf verapdf verapdf=1.31 ;; esac
    case " $* " in *" licences "*) from_conda cargo-deny cargo-deny cargo-deny=0.19 ;; esac
    if [[ " $* " == *" cross "* ]]; then
        from_conda cross-rust cargo rust=1.96 rust-std-aarch64-apple-darwin rust-std-x86_64-pc-windows-msvc
    fi
    case " $* " in *" test "*) from_pypi ocsf ocsf-json-schema==1.2.0 jsonschema==4.26.0 ;; esac
    case " $* " in *" peers "*) from_pypi bagit bagit==1.9.0 ;; esac
    case " $* " in *" bench "*) from_pypi mcp-pin mcp-pin==0.1.8 ;; esac
}
[ ${#missing[@]} -gt 0 ] || { finish "$@"; exit; }

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }
if ! { has apt-get || has dnf; } || ! { [ "$(id -u)" = 0 ] || has sudo; }; then
    echo "Please install these packages, then run this again: ${missing[*]}" >&2
    exit 2
fi
echo "Installing system packages: ${missing[*]}" >&2
if has apt-get; then
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
else
    as_root dnf install -y -q "${missing[@]}"
fi
finish "$@"
