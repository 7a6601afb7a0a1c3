"""Logging in, and staff's pages for accounts."""

from django.urls import path

from cacb_site.accounts import pages, sessions

urlpatterns = [
    path("login/", sessions.login, name="login"),
    path("logout/", sessions.logout, name="logout"),
    path("users/", pages.user_list, name="users"),
    path("users/<int:id>/", pages.user_page, name="user"),
    path("users/<int:id>/password/", pages.new_password, name="user-password"),
    path("users/<int:id>/active/", pages.set_active, name="user-active"),
    path("users/<int:id>/tokens/", pages.new_token, name="user-token"),
    path("tokens/<int:id>/revoke/", pages.revoke_token, name="token-revoke"),
]
