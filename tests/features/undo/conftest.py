import pytest

from tests.support.desk import Desk


@pytest.fixture
def new_desk(project):
    desks = []

    def open_desk(*arguments, **settings):
        desks.append(Desk(project, *arguments, **settings))
        return desks[-1]

    yield open_desk
    for desk in desks:
        desk.close()


@pytest.fixture
def desk(new_desk):
    return new_desk()
