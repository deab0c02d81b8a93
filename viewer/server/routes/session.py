"""The route that ends a browser session. It is exempt from the concurrency limit."""

from fastapi import APIRouter

from viewer.server.routes.dependencies import CurrentSessionKey, CurrentState

router = APIRouter(prefix="/session")


@router.post("/close", status_code=204)
async def close_session(state: CurrentState, key: CurrentSessionKey) -> None:
    state.sessions.remove_session(key)
