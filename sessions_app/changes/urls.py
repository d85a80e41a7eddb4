from django.urls import path

from . import views

urlpatterns = [
    path("session/<key>/changes/", views.changes, name="session-changes"),
    path("session/<key>/changes/diff/", views.diff, name="session-diff"),
    path("session/<key>/changes/unrecorded/", views.unrecorded, name="session-unrecorded"),
    path("session/<key>/changes/patch/", views.patch, name="session-patch"),
    path("session/<key>/changes/left-out/", views.left_out, name="session-left-out"),
    path("session/<key>/changes/earlier/", views.earlier_text, name="session-earlier-text"),
]
