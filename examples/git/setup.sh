#!/bin/sh
# Builds the repository in the current folder: three branches, and work that is staged, unstaged and untracked.
set -eu

commit() {
    git add --all
    GIT_AUTHOR_DATE="$1T12:00:00+0000" GIT_COMMITTER_DATE="$1T12:00:00+0000" git commit --quiet --message "$2"
}

git init --quiet --initial-branch=main --template= --object-format=sha1
git config core.excludesFile /dev/null
git config core.abbrev 7
git config maintenance.auto false

printf '# Shop\nPrices and shipping for a web shop.\n' >README.md
printf 'TAX_PERCENT = 19\nCURRENCY = "EUR"\n' >prices.py
printf 'port = 8080\ntimeout = 30\n' >server.toml
commit 2025-03-03 "Start the shop"

printf 'FLAT_RATE = 490\nCARRIER = "pigeon"\n' >shipping.py
commit 2025-03-10 "Add flat-rate shipping"

git checkout --quiet -b feature/coupons
printf 'CODE = "SPRING25"\nDISCOUNT_PERCENT = 15\n' >coupons.py
commit 2025-03-12 "Add a spring coupon"

git checkout --quiet -b hotfix/rounding main
printf 'MODE = "bankers"\n' >rounding.py
commit 2025-03-14 "Round totals to whole cents"

git checkout --quiet main
printf 'RETURN_DAYS = 45\n' >returns.py
commit 2025-03-21 "Allow returns"

printf 'port = 9443\ntimeout = 30\n' >server.toml
git add server.toml
printf 'TAX_PERCENT = 21\nCURRENCY = "EUR"\n' >prices.py
printf 'Support: help@example.invalid\n' >>README.md
printf 'Version 2.4: returns are allowed.\n' >CHANGELOG.md
printf 'sku,left\nmug,12\n' >stock.csv
