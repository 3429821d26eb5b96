from unittest.mock import ANY

import pytest
from django.core.cache import cache
from rest_framework.test import APIClient

from btd_site.api.models import Token


class JsonApiClient(APIClient):
    default_format = "json"

    def request_json(self, method, route, body=None, **options):
        response = getattr(self, method)(f"/api/{route}", body, **options)
        assert response.status_code < 300, response.content
        return response.json() if response.status_code != 204 else None

    def request_error(self, method, route, body=None, status=400, code=ANY, **options):
        """Return the error body. `code` is the expected Error-Code header, or None for none."""
        response = getattr(self, method)(f"/api/{route}", body, **options)
        assert response.status_code == status, response.content
        assert response.headers.get("Error-Code") == code
        return response.json()


@pytest.fixture
def make_api_client(db):
    cache.clear()  # the throttle's counts

    def create_client(user):
        return JsonApiClient(HTTP_AUTHORIZATION=f"Bearer {Token.issue_secret(user, 'tests')}")

    return create_client


@pytest.fixture
def api(make_api_client, owner):
    return make_api_client(owner)
