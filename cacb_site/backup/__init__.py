"""Backs up, and restores, all that cannot be rebuilt: the database, the store and the keys.

A backup is a zip:

    backup.json     its format, time, kind of database, ledger head and number of blobs
    database        a SQLite file, or the output of `pg_dump --format=custom`
    envelope.key    the signing key
    secret_key      the key that signs sessions
    blobs/<hex>     the store, whether it is a folder or a bucket
"""

FORMAT = 1
MANIFEST = "backup.json"
DATABASE = "database"
SIGNING_KEY = "envelope.key"
SECRET_KEY = "secret_key"
BLOBS = "blobs/"
