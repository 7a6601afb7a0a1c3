"""The OpenAPI schema, and a page that shows it. Every asset comes from this server."""

from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from cacb_site.accounts.roles import Role, allow


@cache
def openapi() -> Any:
    return SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]


class Schema(APIView):
    roles = frozenset(Role)

    @extend_schema(exclude=True)
    def get(self, request: Request) -> Response:
        return Response(openapi())


@allow(*Role)
@require_safe
def docs(request: HttpRequest) -> HttpResponse:
    # drf-spectacular's own pages have an inline style, which our policy forbids.
    return render(request, "reports/api_docs.html")
