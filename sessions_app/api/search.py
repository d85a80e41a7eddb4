from .base import ContractRouter

router = ContractRouter(tags=["Search"])
