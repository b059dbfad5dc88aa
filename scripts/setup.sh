# Shared by `start` and `test`. It installs into .venv, and repeats nothing that is already done.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

find_python() {
    for python in ${PYTHON:-python3 python3.14 python3.13 python3.12 python3.11}; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$python"
            return
        fi
    done
    echo "toolgauge needs Python 3.11 or later. Install it, or name it in PYTHON." >&2
    return 1
}

# install_python EXTRAS
install_python() {
    local stamp
    stamp=$venv/installed-$(cat "$root/pyproject.toml" <(echo "$1") | cksum | cut -d' ' -f1)
    if [ ! -e "$stamp" ]; then
        echo "Installing toolgauge[$1] into .venv. This takes a few minutes, once." >&2
        if [ ! -x "$venv/bin/pip" ]; then
            local python
            python=$(find_python)
            "$python" -m venv "$venv"
        fi
        # The tested release of torch, unless one is there already, such as a build for a GPU.
        "$venv/bin/pip" show -q torch 2>/dev/null || "$venv/bin/pip" install -qq torch==2.13.0 >&2
        "$venv/bin/pip" install -qq -e "$root[$1]" >&2
        touch "$stamp"
    fi
    export PATH=$venv/bin:$PATH
}

# install_program PROGRAM DEBIAN_PACKAGE WHAT_NEEDS_IT
install_program() {
    command -v "$1" >/dev/null && return
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -y)
    [ "$(id -u)" = 0 ] || apt=(sudo -n "${apt[@]}")
    if command -v apt-get >/dev/null; then
        "${apt[@]}" update >/dev/null 2>&1 || true
        "${apt[@]}" install --no-install-recommends "$2" >/dev/null 2>&1 && return
    fi
    echo "Could not install the system package $2. Install it yourself for $3." >&2
}
