from django.urls import path, re_path

from .views import files, listing, search, transcript

urlpatterns = [
    path("sessions/refresh/", listing.refresh, name="refresh"),
    path("sessions/star/", listing.star_many, name="star-many"),
    path("sessions/export/", listing.export_selected, name="export-selected"),
    re_path(r"^sessions/list\.(?P<extension>csv|json)$", listing.export_list, name="export-list"),
    path("session/<key>/", transcript.transcript, name="session"),
    path("session/<key>/menu/", listing.row_menu, name="session-menu"),
    path("session/<key>/star/", listing.star, name="session-star"),
    path("session/<key>/more/", transcript.more, name="session-more"),
    path("session/<key>/outline/", transcript.outline, name="session-outline"),
    path("session/<key>/message/<int:position>/", transcript.whole_message, name="session-message"),
    path("session/<key>/message/<int:position>/image/<int:index>/", transcript.image, name="session-image"),
    path("session/<key>/export/", transcript.export, name="session-export"),
    path("session/<key>/files/", files.files, name="session-files"),
    path("session/<key>/files/rows/", files.rows, name="session-file-rows"),
    path("session/<key>/files/reveal/", files.reveal, name="session-reveal"),
    path("session/<key>/timeline/", search.timeline, name="session-timeline"),
    path("search/", search.search_page, name="search"),
    path("search/excerpt/", search.excerpt, name="excerpt"),
    path("settings/index/", search.index_settings, name="index-settings"),
    re_path(r"^settings/index/(?P<action>update|rebuild|delete|exclude|include)/$", search.change_index, name="index"),
]
