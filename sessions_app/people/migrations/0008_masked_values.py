from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("people", "0007_flat_rates_and_tiers"),
    ]

    operations = [
        migrations.CreateModel(
            name="MaskedValue",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("session_id", models.TextField()),
                ("holder", models.TextField()),
                ("kind", models.TextField()),
                ("first_byte", models.IntegerField()),
                ("length", models.IntegerField()),
                ("digest", models.TextField()),
            ],
            options={
                "verbose_name_plural": "records of what is masked",
                "constraints": [
                    models.UniqueConstraint(fields=("holder", "session_id", "digest"), name="one_row_per_value")
                ],
            },
        ),
    ]
