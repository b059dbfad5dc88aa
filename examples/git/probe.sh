#!/bin/sh
# Prints a name, a tab and a value for all that the server's tools can change inside .git.
set -eu

printf 'HEAD\t%s\n' "$(git symbolic-ref --quiet --short HEAD || git log -1 --format='detached at %s')"
for branch in $(git for-each-ref --format='%(refname:short)' refs/heads); do
    git log --format="branch $branch%x09%s (tree %t)" "refs/heads/$branch" --
done
git diff --cached --name-only --no-renames | while read -r file; do
    printf 'staged %s\t%s\n' "$file" "$(git rev-parse --quiet --verify --short ":$file" || echo removed)"
done
