from django.urls import path

from . import views

urlpatterns = [path("settings/recording/", views.settings, name="recording-settings")]
