#!/bin/sh
# Prints the paths that were most often answered with 404.
limit=${1:-3}

while read -r _ path status _; do
    if [ "$status" = 404 ]; then
        printf '%s\n' "${path%%\?*}"
    fi
done | sort | uniq -c | sort -k1,1nr -k2,2 | head -n "$limit" | sed 's/^ *//'
