#!/bin/sh
# Installs the system's package of redis, postgres or mariadb, unless the server is there.
set -u

have() { command -v "$1" >/dev/null 2>&1; }

as_root() {
	if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

case ${1:?usage: ensure-server.sh redis|postgres|mariadb} in
redis)
	program=redis-server debian=redis-server brew=redis wanted="Redis 7.0 or later"
	;;
postgres)
	program=pg_ctl debian=postgresql brew=postgresql wanted=PostgreSQL
	;;
mariadb)
	program=mysqld debian=mariadb-server brew=mariadb wanted="MariaDB or MySQL"
	;;
esac

# Debian keeps the databases' servers off most users' PATH. The tests look there too.
installed() {
	have "$program" || { [ "$program" = mysqld ] && have mariadbd; } ||
		[ -x "/usr/sbin/$program" ] || ls /usr/lib/postgresql/*/bin/"$program" >/dev/null 2>&1
}

installed && exit 0

if have apt-get; then
	echo "$program is not on the PATH; installing it with apt-get." >&2
	as_root apt-get update -q
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends "$debian"
elif have brew; then
	echo "$program is not on the PATH; installing it with Homebrew." >&2
	brew install "$brew"
fi

if ! installed; then
	echo "Install $wanted, so that $program is on the PATH." >&2
	exit 1
fi
