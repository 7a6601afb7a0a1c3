"""The API's routes, with their whole paths: include this module at the site's root."""

from django.urls import URLPattern

app_name = "api"

urlpatterns: list[URLPattern] = []
