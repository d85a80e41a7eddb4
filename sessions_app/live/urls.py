from django.urls import path

from . import excerpt_views, views

urlpatterns = [
    path("session/<key>/stop/", views.stop, name="live-stop"),
    path("sessions/stop/", views.stop, name="live-stop-many"),
    path("search/send/choose/", excerpt_views.choose_recipient, name="live-recipient"),
    path("search/send/", excerpt_views.send, name="live-send"),
    path("search/continue/plan/", excerpt_views.plan_new_chat, name="live-new-chat"),
    path("search/continue/", excerpt_views.start_new_chat, name="live-start"),
    path("settings/bridge/", views.bridge, name="live-bridge"),
    path("settings/restart/", views.restart, name="live-restart"),
]
