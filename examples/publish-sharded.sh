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

# Shard I always runs on login I, whose cache knows how politely to treat its hosts.
i=0 shards=$# logins=
for login; do
	i=$((i + 1))
	logins=$logins${logins:+,}@shard$i/1/$login
	printf '%s\n' "$i/$shards@shard$i" >>"$work/shards"
done

# A shard prints its items and then its report. If one fails, the others are
# still published, and its sources keep their last known status.
failed=0
# shellcheck disable=SC2016 # the remote shell expands these
parallel --will-cite --hostgroups --sshlogin "$logins" --arg-file "$work/shards" --quote \
	sh -c 'r=$(mktemp); rsas-fetch --shard "$1" --report "$r" "$2"; s=$?; cat "$r"; rm "$r"; exit $s' sh {} "$registry" \
	>"$work/lines" || failed=1

grep '^{"type":"source"' "$work/lines" >"$work/report"
grep '^{"type":"item"' "$work/lines" | rsas-mint --site "$site" >"$work/minted"
rsas-sign --key "$key" <"$work/minted" >"$work/signed"
rsas-pack --site "$site" --key "$key" --report "$work/report" <"$work/signed"
exit "$failed"
