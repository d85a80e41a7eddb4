from django.urls import path

from . import views

urlpatterns = [
    path("doctor/", views.doctor, name="doctor"),
    path("doctor/more/", views.check_more, name="doctor-more"),
    path("doctor/workspaces/", views.rebuild, name="rebuild-workspaces"),
    path("doctor/ghosts/", views.forget_ghosts, name="forget-ghosts"),
    path("doctor/old-databases/", views.delete_copies, name="delete-old-databases"),
]
