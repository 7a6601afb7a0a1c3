"""The hash chain over everything that happened."""

from django.db import models

from verifier.models.base import DIGEST_LENGTH, Evidence


class LedgerEntry(Evidence):
    """Binds the rows that one transaction added."""

    number = models.PositiveBigIntegerField(primary_key=True)
    kind = models.CharField(max_length=20)
    rows = models.TextField()
    previous = models.CharField(max_length=DIGEST_LENGTH)
    digest = models.CharField(max_length=DIGEST_LENGTH, unique=True)
    key = models.CharField(max_length=64)
    signature = models.CharField(max_length=128)
