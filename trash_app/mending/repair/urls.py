from django.urls import path

from . import views

urlpatterns = [*views.urlpatterns, path("repair/run/", views.preview_or_repair, name="repair-run")]
