#!/bin/sh
sed -n 's/^[^ ]* \([^ ?]*\)[^ ]* 404 .*/\1/p' |
    sort | uniq -c | sort -k1,1nr -k2 | head -n "${1:-3}" | sed 's/^ *//'
