#!/bin/sh
# Fetches on several machines with GNU parallel, into one mint and one pack.
#
#   publish-sharded.sh REGISTRY SITE KEY LOGIN...
#
# Each LOGIN is an ssh host, or : for this machine, and takes one shard. It needs
# rsas-fetch on its PATH, the registry at the same absolute path, and the
# registry's secrets. Only this machine needs the site and the key.
set -eu
registry=$1 site=$2 key=$3
shift 3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# A shard prints its items, and then its report.
# shellcheck disable=SC2016 # the remote shell expands these
fetch='r=$(mktemp); rsas-fetch --shard "$1" --report "$r" "$2"; s=$?; cat "$r"; rm "$r"; exit $s'

# Shard I always runs on login I, whose cache knows how politely to treat its
# hosts. If one fails, the others are still published, and its sources keep their
# last known status.
i=0
for login; do
	i=$((i + 1))
	{
		parallel --will-cite --sshlogin "1/$login" --quote sh -c "$fetch" sh {} "$registry" ::: "$i/$#" >"$work/shard$i" ||
			echo "shard $i on $login failed" >>"$work/failed"
	} &
done
wait

grep -h '^{"type":"source"' "$work"/shard* >"$work/report"
grep -h '^{"type":"item"' "$work"/shard* | rsas-mint --site "$site" >"$work/minted"
rsas-sign --key "$key" <"$work/minted" >"$work/signed"
rsas-pack --site "$site" --key "$key" --report "$work/report" <"$work/signed"
if [ -e "$work/failed" ]; then
	cat "$work/failed" >&2
	exit 1
fi
