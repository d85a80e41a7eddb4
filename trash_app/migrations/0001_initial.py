from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="AuditRow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.IntegerField()),
                ("at", models.DateTimeField(db_index=True)),
                ("action", models.TextField(db_index=True)),
                ("actor", models.TextField(db_index=True)),
                ("session_id", models.TextField()),
                ("details", models.TextField()),
            ],
            options={
                "verbose_name": "audit row",
                "verbose_name_plural": "audit rows",
            },
        ),
        migrations.CreateModel(
            name="TrashEntry",
            fields=[
                ("id", models.TextField(primary_key=True, serialize=False)),
                ("kind", models.TextField()),
                ("name", models.TextField()),
                ("source", models.TextField()),
                ("destination", models.TextField()),
                ("trashed_at", models.DateTimeField(db_index=True)),
                ("actor", models.TextField()),
                ("session_id", models.TextField(db_index=True)),
                ("session_title", models.TextField()),
                ("recorded_workspace", models.TextField()),
                ("workspace", models.TextField()),
                ("members", models.JSONField()),
                ("pieces", models.JSONField()),
                ("size", models.BigIntegerField()),
                ("file_count", models.IntegerField()),
                ("tree", models.JSONField()),
            ],
            options={
                "verbose_name": "trash entry",
                "verbose_name_plural": "trash entries",
            },
        ),
        migrations.CreateModel(
            name="TrashState",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("stamp", models.TextField(default="")),
                ("line_count", models.IntegerField(default=0)),
                ("checksum", models.BigIntegerField(default=0)),
                ("problems", models.JSONField(default=list)),
                ("unaccounted", models.JSONField(default=list)),
            ],
        ),
    ]
