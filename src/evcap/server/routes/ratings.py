"""Rating captions, and exporting the ratings."""

from fastapi import APIRouter, Response

from evcap.server.ratings import Rating, Ratings, Summary


def routes(ratings: Ratings, model: str) -> APIRouter:
    router = APIRouter(prefix="/api", tags=["ratings"])

    @router.put("/ratings", status_code=204)
    def rate(rating: Rating) -> None:
        """4: no errors. 3: minor errors. 2: somewhat related to the photo. 1: unrelated."""
        ratings.put(model, rating)

    @router.get("/ratings")
    def summary() -> Summary:
        """This model's ratings, and their mean."""
        return ratings.summary(model)

    @router.get("/ratings.csv", response_class=Response)
    def spreadsheet() -> Response:
        """The same as CSV, with the mean in the last row."""
        return Response(ratings.summary(model).as_csv(), media_type="text/csv")

    return router
