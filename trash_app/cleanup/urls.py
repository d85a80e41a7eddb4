from django.urls import path

from . import views

urlpatterns = [
    path("cleanup/", views.by_rule, name="cleanup"),
    path("cleanup/leftovers/", views.leftovers, name="leftovers"),
    path("cleanup/daily/", views.save, name="daily-save"),
    path("cleanup/daily/drop/", views.drop, name="daily-drop"),
]
