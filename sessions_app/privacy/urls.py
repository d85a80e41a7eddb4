from django.urls import path

from . import views

urlpatterns = [
    path("settings/private/", views.settings_page, name="private-settings"),
    path("settings/private/mark/", views.mark, name="private-mark"),
]
