"""The client against a real server. What a picture must hold is worked out by hand."""

import json
import math
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from grpc import StatusCode
from PIL import Image

import oriel
from oriel import Camera, Edit, Entity, Mesh, Primitive, View, World, v1

FRONT = View(Camera.look_at((0, 0, 5), (0, 0, 0)).orthographic(4)).size(80, 40)


def test_each_output_is_an_array_with_rows_from_the_top(cube: World) -> None:
    cube.edit(Edit().update(Entity("cube").at(np.array([2, 1, 0]))))
    view = FRONT.color().depth().ids().normals().list_drawn().background((0, 0, 0, 0))
    frame = cube.render(view.options(tone_mapping=v1.TONE_MAPPING_NONE))
    covered = np.zeros((40, 80), bool)
    covered[0:20, 50:70] = True
    assert np.array_equal(frame.color(), np.where(covered[..., None], [255, 0, 0, 255], 0))
    assert np.allclose(frame.depth(), np.where(covered, 4, np.inf))
    assert np.array_equal(frame.id_image(), covered)
    assert np.allclose(frame.normals()[covered], [0, 0, 1], atol=0.01)
    assert (frame.entity_at(60, 10), frame.entity_at(10, 30), frame.drawn) == ("cube", None, {"cube": 0})
    with pytest.raises(ValueError, match="OCCLUSION"):
        frame.occlusion()


def test_every_face_of_a_cuboid_faces_out(cube: World) -> None:
    for eye in [*np.eye(3) * 5, *np.eye(3) * -5]:
        assert cube.render(View.look_at(eye, (0, 0, 0)).size(9, 9).depth()).depth()[4, 4] == pytest.approx(4)


def test_a_notebook_shows_a_frame_and_a_crop(cube: World) -> None:
    frame = cube.render(FRONT.color())
    picture = frame.color()
    assert np.array_equal(Image.open(BytesIO(frame._repr_png_())), picture)
    assert np.array_equal(Image.open(BytesIO(picture[5:25, ::2, :3]._repr_png_())), picture[5:25, ::2, :3])
    assert np.array_equal(cube.render(FRONT.color().png()).color(), picture)
    assert np.abs(cube.render(FRONT.jpeg()).color().astype(int) - picture).mean() < 5
    assert isinstance(picture.mean(), float)
    assert cube.render(FRONT)._repr_png_() is None


def test_builders_copy_and_a_later_value_replaces_an_earlier_one() -> None:
    base = Entity("a").at((1, 2, 3)).scale((2, 2, 2))
    moved = base.at((0, 5, 0)).message.transform
    assert (moved.translation, moved.scale.x, base.message.transform.translation.x) == (v1.Vec3(y=5), 2, 1)
    assert not FRONT.antialias().antialias(False).message.options.antialias
    assert Camera.entity("a").near(1).orthographic(2).fov_y(1).message.projection == v1.Projection(fov_y=1, z_near=1)


def test_errors_name_the_field(cube: World) -> None:
    with pytest.raises(oriel.Error, match=r"ops\[1].spawn.transform") as raised:
        cube.edit(Edit().spawn(Entity("fine")).spawn(Entity("lost").at((math.nan, 0, 0))))
    assert (raised.value.code, raised.value.op) == (StatusCode.INVALID_ARGUMENT, 1)
    assert raised.value.field.startswith("ops[1].spawn.transform")
    with pytest.raises(oriel.Error) as raised:
        cube.entity("fine")
    assert raised.value.code == StatusCode.NOT_FOUND
    with pytest.raises(ValueError, match="`eye` takes 3 numbers"):
        View.look_at((0, 0, 5, 2), (0, 0, 0))
    with pytest.raises(ValueError, match="`indices`"):
        Primitive(np.eye(3)).indices([0, 1, -1])


def test_an_edit_is_watched_and_undone(cube: World) -> None:
    before = cube.snapshot()
    changes = cube.watch(before.revision)
    applied = cube.edit(Edit().despawn("cube").want_undo())
    change = next(changes)
    assert (change.revision, change.ops[0].despawn) == (applied.revision, "cube")
    assert cube.raycast([((0, 0, 5), (0, 0, -1))]) == [None]
    cube.edit(applied.undo)
    assert cube.snapshot().ops == before.ops
    assert cube.raycast([((0, 0, 5), (0, 0, -1))])[0].distance == pytest.approx(4)
    assert cube.explain(FRONT, "cube").verdict == v1.VERDICT_VISIBLE


def test_a_stale_handle_neither_reads_nor_deletes_a_later_world_of_its_name() -> None:
    with oriel.Client.private() as client:
        old = client.create_world("same")
        old.delete()
        new = client.create_world("same")
        assert not new.snapshot().ops
        new.edit(Edit().spawn(Entity("kept")))
        for call in [old.snapshot, old.delete]:
            with pytest.raises(oriel.Error) as raised:
                call()
            assert raised.value.code == StatusCode.FAILED_PRECONDITION
        assert new.entity("kept").id == "kept"


def test_a_version_is_routed_as_its_world(cube: World) -> None:
    routes = [dict(cube.client.connection.metadata(id))["oriel-world"] for id in ["a", "a/one", "a/one@n1"]]
    assert routes == ["a", "a", "a@n1"]


def test_a_private_server_takes_a_store(capfd: pytest.CaptureFixture[str]) -> None:
    with pytest.raises(oriel.Error):
        oriel.Client.private(["--store", "no-database"])
    assert "the store's URL must be like" in capfd.readouterr().err


def test_a_mesh_and_a_frame_may_outgrow_a_message() -> None:
    corners = np.zeros((600_000, 3))
    corners[-3:] = [[-9, -9, 0], [9, -9, 0], [0, 9, 0]]
    with oriel.Client.private(["--limit", "message_bytes=4MiB"]) as client:
        world = client.temporary_world()
        mesh = Mesh("big", Primitive(corners).indices([599_997, 599_998, 599_999]))
        world.edit(Edit().put_mesh(mesh).spawn(Entity("big").mesh("big")))
        assert np.allclose(world.render(FRONT.size(1200, 1200).depth()).depth(), 5)


def test_a_stream_follows_its_camera_and_the_world_and_outlives_a_refusal(cube: World) -> None:
    with cube.stream(FRONT.depth()) as stream:
        for distance in range(3, 9):
            assert stream.render(Camera.look_at((0, 0, distance), (0, 0, 0))).depth().min() == pytest.approx(
                distance - 1
            )
        with pytest.raises(oriel.Error, match="camera") as raised:
            stream.render(Camera.look_at((1, 1, 1), (1, 1, 1)))
        assert raised.value.refused_sequence == 8
        revision = cube.edit(Edit().update(Entity("cube").hidden())).revision
        assert np.isinf(next(frame for frame in stream if frame.revision == revision).depth()).all()
    with cube.stream(FRONT, lockstep=True) as stream:
        asked = [1, *(stream.set_view(FRONT) for _ in range(5))]
        assert [next(stream).header.sequence for _ in asked] == asked


def test_a_model_brings_the_files_in_its_folder_and_no_others(oriel_world: World, model: Path, tmp_path: Path) -> None:
    oriel_world.import_model(model)
    assert oriel_world.render(FRONT.ids()).entity_at(40, 20) == "wall/Wall"
    buffer = model.parent / "data/mur carré.bin"
    buffer.symlink_to(buffer.rename(tmp_path / "private.bin"))
    with pytest.raises(oriel.Error, match="outside the model's folder"):
        oriel_world.import_model(model)
    oriel_world.import_model(model, root="again", allow_folders=[tmp_path])
    assert oriel_world.entity("again/Wall").parent == "again"
    model.write_text("not glTF")
    with pytest.raises(oriel.Error) as raised:
        oriel_world.import_model(model)
    assert raised.value.code == StatusCode.INVALID_ARGUMENT


def test_a_missing_image_is_warned_of(oriel_world: World, model: Path) -> None:
    document = json.loads(model.read_text(encoding="utf-8-sig"))
    document.update(images=[{"uri": "lost.png"}], textures=[{"source": 0}])
    model.write_text(json.dumps({**document, "materials": [{"emissiveTexture": {"index": 0}}]}))
    [warning] = oriel_world.import_model(model).warnings
    assert (warning.code, "lost.png" in warning.message) == ("gltf_image_unreadable", True)


def test_a_clip_plays_at_map_coordinates(cube: World) -> None:
    times, scales = (v1.Buffer(data=np.array(keys, "<f4").tobytes()) for keys in ([0, 4], [[1, 1, 1], [1, 1, 5]]))
    clip = v1.Clip(id="grow", channels=[v1.Channel(property="transform.scale", times=times, values=scales)])
    cube.edit(Edit().put_clip(clip).update(Entity("cube").at((0, 0, 5_173_000.2))).play("cube", "grow"))
    view = View.look_at((0, 0, 5_173_004.3), (0, 0, 5_173_000)).size(8, 8).depth()
    assert [cube.render(view.time(time)).depth()[4, 4] for time in (0, 2)] == pytest.approx([3.1, 1.1], abs=1e-3)
    assert {id: info.duration for id, info in cube.clips().items()} == {"grow": 4}
