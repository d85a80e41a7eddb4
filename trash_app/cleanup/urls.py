from django.urls import path

from . import views

urlpatterns = [
    path("cleanup/", views.by_rule, name="cleanup"),
    path("cleanup/leftovers/", views.leftovers, name="leftovers"),
]
