from django.urls import path

from . import views

urlpatterns = [
    path("cleanup/", views.preview, name="cleanup"),
    path("cleanup/run/", views.run, name="cleanup-run"),
    path("cleanup/leftovers/", views.preview_leftovers, name="leftovers"),
    path("cleanup/leftovers/run/", views.run_leftovers, name="leftovers-run"),
    path("cleanup/trash/", views.preview_emptying, name="emptying"),
    path("cleanup/trash/run/", views.run_emptying, name="emptying-run"),
]
