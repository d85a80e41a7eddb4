from django.urls import path

from . import views

urlpatterns = [
    path("cost/", views.cost_page, name="cost"),
    path("cost/waste/", views.waste, name="cost-waste"),
    path("cost/cost.csv", views.spreadsheet, name="cost-csv"),
    path("session/<key>/cost/", views.session_tab, name="session-cost"),
    path("session/<key>/cost/<int:position>/", views.running_turn, name="turn-cost"),
    path("settings/prices/", views.price_settings, name="price-settings"),
    path("settings/prices/add/", views.save_price, name="price-add"),
    path("settings/prices/flat-rate/", views.set_flat_rate, name="price-flat-rate"),
    path("settings/prices/<int:pk>/remove/", views.remove_price, name="price-remove"),
    path("settings/prices/currency/", views.choose_currency, name="price-currency"),
]
