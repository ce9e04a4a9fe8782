import shutil

import pytest

from swath.host.ecu.bundles import CONSTANTS, open_board_folder
from swath.host.ecu.catalogue import Catalogue
from swath.host.link.faults import Fault
from swath.sim.device.stand_in_design import StandInDesign


@pytest.mark.parametrize("broken", ["a", "b"])
def test_an_id_finds_the_whole_copy_of_an_upload_that_was_sent_twice(tmp_path, broken):
    board, uploads = (
        open_board_folder(StandInDesign(32).write_board(tmp_path / "board")),
        tmp_path / "uploads",
    )
    retrained = StandInDesign(32, trained=7)
    shutil.copytree(retrained.write_weights(uploads / "a"), uploads / "b")
    (uploads / broken / CONSTANTS).write_bytes(bytes(32))
    catalogue = Catalogue([board], uploads)
    assert catalogue.find(retrained.bundle.design_id).bundle == retrained.bundle
    with pytest.raises(Fault, match=CONSTANTS):
        catalogue.find(broken)
    with pytest.raises(Fault, match="names 3 of the ECU's designs"):
        catalogue.find(retrained.bundle.name)
