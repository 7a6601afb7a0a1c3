"""Users and their API tokens."""

from typing import ClassVar

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.db.models.functions import Lower


class Role(models.TextChoices):
    STAFF = "staff"
    REVIEWER = "reviewer"
    CLIENT = "client"


class UserManager(BaseUserManager["User"]):
    def create_superuser(self, username: str, password: str | None = None) -> "User":
        """What `manage.py createsuperuser` calls. No role is above staff."""
        user = self.model(username=username, role=Role.STAFF)
        user.set_password(password)
        user.save()
        return user


class User(AbstractBaseUser):
    """An account. Its role never changes: whoever has been staff is no longer blind."""

    username = models.CharField(max_length=150, unique=True)
    role = models.CharField(max_length=16, choices=Role.choices)
    is_active = models.BooleanField(default=True)
    created = models.DateTimeField(auto_now_add=True)

    USERNAME_FIELD = "username"

    objects: ClassVar[UserManager] = UserManager()

    class Meta:
        constraints = [
            models.CheckConstraint(condition=models.Q(role__in=Role.values), name="user_has_role"),
            models.UniqueConstraint(Lower("username"), name="username_in_any_case"),
        ]


class Token(models.Model):
    """A bearer token. Only its digest is kept, and enough of its start to recognise it."""

    user = models.ForeignKey(User, models.PROTECT, related_name="tokens")
    label = models.CharField(max_length=100, blank=True)
    prefix = models.CharField(max_length=16, unique=True)
    digest = models.CharField(max_length=71, unique=True)
    created = models.DateTimeField(auto_now_add=True)
    last_used = models.DateField(null=True)
    revoked = models.DateTimeField(null=True)
