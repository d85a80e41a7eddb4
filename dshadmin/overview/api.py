"""The route for the statistics."""

from django.http import HttpRequest
from ninja import Query

from sessions_app.cost.api import ReportQuery
from sessions_app.cost.forms import ReportForm
from sessions_app.homes import within_named
from sessions_app.interface.api import ContractRouter

from .stats import StatsWithCost, stats_with_cost

router = ContractRouter(tags=["Housekeeping"])


@router.get("/stats", response=StatsWithCost)
def get_stats(request: HttpRequest, query: Query[ReportQuery]) -> StatsWithCost:
    """Sessions, disk, tokens, tool use and cost. Each token counts once, and the disk is as it is now.

    Tokens are those of the sessions in the home, with compaction apart. Cost includes compaction and removed sessions.
    """
    with within_named(query.home):
        return stats_with_cost(ReportForm(query.model_dump()).report())
