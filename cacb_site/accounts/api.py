"""Authentication and role rules for Django REST framework."""

from typing import TYPE_CHECKING

from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from cacb_site.accounts.models import Token, User
from cacb_site.accounts.tokens import REFUSAL, live_token, offered_token

if TYPE_CHECKING:  # that module imports this one, through the settings
    from rest_framework.views import APIView


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Token] | None:
        if (secret := offered_token(request)) is None:
            return None
        if (token := live_token(secret)) is None:
            raise AuthenticationFailed(REFUSAL)
        return token.user, token

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class HasRole(BasePermission):
    """Admits the roles in the view's `roles`. A view that names none admits nobody."""

    message = "Your role may not use this route."

    def has_permission(self, request: Request, view: "APIView") -> bool:
        return isinstance(request.user, User) and request.user.role in getattr(view, "roles", ())
