from django.db import migrations

SETTING = "INSERT INTO search_index (search_index, rank) VALUES ('{}', {})"


class Migration(migrations.Migration):
    dependencies = [("sessions_app", "0001_initial")]

    operations = [
        migrations.RunSQL(
            [
                "CREATE VIRTUAL TABLE search_index USING fts5(text, content='', tokenize='ascii')",
                # One segment for each transaction, merged rarely: this is what makes a first sync quick.
                SETTING.format("hashsize", 64 * 2**20),
                SETTING.format("automerge", 16),
                SETTING.format("crisismerge", 64),
                SETTING.format("pgsz", 16_000),
            ],
            "DROP TABLE search_index",
        )
    ]
