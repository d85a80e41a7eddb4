from django.urls import path

from . import views

urlpatterns = [
    path("cleanup/", views.preview, name="cleanup"),
    path("cleanup/run/", views.run, name="cleanup-run"),
    path("cleanup/leftovers/", views.preview_leftovers, name="leftovers"),
    path("cleanup/leftovers/run/", views.run_leftovers, name="leftovers-run"),
]
