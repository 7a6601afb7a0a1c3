"""Every route of blind review. Include this at the site's root."""

from django.urls import URLPattern

app_name = "review"

urlpatterns: list[URLPattern] = []
