#!/usr/bin/env bash
# Records the suite's real programs afresh, over the committed traces. Other versions of the
# programs give other traces, so run make calibrate afterwards. Written for Debian.
# shellcheck disable=SC2016 # the quoted programs are for other interpreters
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# record NAME [OPTION...] -- PROGRAM...: in a bare environment, which programs tend to copy.
record() {
    env -i PATH=/usr/bin:/bin HOME=. LC_ALL=C.UTF-8 PYTHONMALLOC=malloc PYTHONHASHSEED=0 \
        PERL_HASH_SEED=0 "$root/mmtrace" record -o "$root/traces/$1.rep" "${@:2}" >/dev/null
}

cd "$scratch"
cp -r "$root"/{Makefile,config.h,mm.h,memlib.h,memlib.c,allocators,mk,src} .
cp /usr/share/common-licenses/GPL-3 words.txt
echo 'int puts(const char *); int main(void) { return puts("hello") < 0; }' >hello.c
gcc -c hello.c
git init -q
for part in *; do
    git add "$part"
    git -c user.name=lab -c user.email=lab@example.org commit -qm "Add $part"
done

record awk -n 60000 -- gawk '{ for (i = 1; i < NF; i++) pairs[tolower($i " " $(i + 1))]++ }
    NR % 150 == 0 { for (pair in pairs) if (pairs[pair] == 1) delete pairs[pair] }' words.txt
record bash -n 80000 -- bash -c 'declare -A seen; while read -ra words; do
    for word in "${words[@]}"; do seen[x${word,,}]+=.; done; done <words.txt'
record cc1 --only cc1 -n 60000 -- gcc -O2 -S -DDRIVER -I. allocators/mm-implicit.c
record dash -- dash -c 'for name in a.c b.c c.h d.c e.h f.c g.c h.c i.h j.c k.c l.h m.c n.c; do
    case $name in *.c) objects="$objects ${name%.c}.o" ;; *) set -- "$@" "$name" ;; esac; done'
record git -- git log -p --stat
record ld --only ld -- gcc hello.o -o hello
record make --only make -- make -n mmtrace
record perl -n 50000 -- perl -ne 'push @{$lines{lc $_}}, $. for /\w+/g;
    END { print "$_: @{$lines{$_}}\n" for sort keys %lines }' words.txt
record python -n 100000 -- python3 -S -c 'words = open("words.txt").read().split()
for size in range(1, 9): print(len({" ".join(words[i:i + size]) for i in range(2000)}))'
record sed -- sed -nE 's/([Ff]ree) (software|programs?)/\2 \1/p' words.txt
record sqlite -- sqlite3 :memory: 'create table t as with recursive n(i) as (select 1 union all
    select i + 1 from n where i < 4000) select i, hex(zeroblob(i * 7919 % 90)) || i as s from n;
    create index by_s on t(s); select i % 50, length(group_concat(s)) from t group by 1'

# Where one large block happens to land moves the utilization of these two by twenty points, which
# would decide a class's ranking. So they count for speed alone.
sed -i '0,/^1$/s//3/' "$root"/traces/{ld,sqlite}.rep
