"""The client against a real server. What a picture must hold is worked out by hand."""

import json
import math
import subprocess
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from grpc import StatusCode
from PIL import Image

import oriel
from oriel import Camera, Edit, Entity, Mesh, Primitive, View, World, v1
from oriel.builders.base import Builder
from oriel.private import program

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


def test_rays_and_hits_keep_map_coordinates_however_far_apart_they_are(cube: World) -> None:
    places = {"east": (5_173_000.2, 0, 0), "home": (9, 0, 0), "west": (-5_173_000.2, 0, -412_345.7)}
    for id, place in places.items():
        cube.edit(Edit().spawn(Entity(id).mesh("cube").scale((0.1, 0.1, 0.1)).at(place)))
    order = ["east", "home", "west", "east"]
    rays = [(np.add(places[id], (0.03, 5, 0)), (0, -1, 0)) for id in order]
    *hits, miss = cube.raycast([*rays, ((5_173_000.0, 5, 0), (0, -1, 0))])
    assert ([hit and hit.entity for hit in hits], miss) == (order, None)
    for hit in hits:
        assert hit.position == pytest.approx(np.add(places[hit.entity], (0.03, 0.1, 0)), abs=2e-4)
        assert (hit.distance, *hit.normal) == pytest.approx((4.9, 0, 1, 0), abs=1e-4)
    for bad in [(places["west"], (0, 0, 0)), ((math.nan, 0, 0), (0, -1, 0))]:
        with pytest.raises(oriel.Error) as raised:
            cube.raycast([*rays, bad])
        assert raised.value.field.startswith("rays[4]")
        assert "rays[1]" not in str(raised.value)


def test_a_far_place_keeps_its_micrometres_and_a_near_one_has_no_offset() -> None:
    far = Entity("a").at((5_173_000.000_05, 0, 0)).message.transform
    assert far.translation.x + far.translation_offset.x == pytest.approx(5_173_000.000_05, abs=1e-6)
    assert not Entity("a").at((0.1, 2000.1, 0)).message.transform.HasField("translation_offset")


def test_one_allowed_folder_is_not_its_characters(
    oriel_world: World, model: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    shared, buffer = tmp_path / "shared", model.parent / "data/mur carré.bin"
    shared.mkdir()
    buffer.symlink_to(buffer.rename(shared / "wall.bin"))
    monkeypatch.chdir(tmp_path)
    for other in [str(tmp_path / "other"), "some/folder", ""]:
        with pytest.raises(oriel.Error) as raised:
            oriel_world.import_model(model, allow_folders=other)
        assert raised.value.code == StatusCode.PERMISSION_DENIED
    for root, folder in {"path": shared, "string": "shared"}.items():
        oriel_world.import_model(model, root=root, allow_folders=folder)
        assert oriel_world.entity(f"{root}/Wall").parent == root


def test_one_string_is_one_argument_and_one_item_of_a_field() -> None:
    with oriel.Client.private("--limit=message_bytes=5MiB") as client:
        assert client.info().limits["message_bytes"] == 5 << 20
    assert Builder(v1.Op()).with_fields(mask="hidden", despawn="a").message == v1.Op(mask=["hidden"], despawn="a")


@pytest.mark.parametrize("lockstep", [False, True])
def test_render_passes_over_the_refusal_of_a_replaced_camera(cube: World, lockstep: bool) -> None:
    with cube.stream(FRONT.depth(), lockstep=lockstep) as stream:
        next(stream)
        stream.set_camera(Camera.look_at((1, 1, 1), (1, 1, 1)))
        frame = stream.render(Camera.look_at((0, 0, 7), (0, 0, 0)))
        assert (frame.header.sequence, frame.depth().min()) == (3, pytest.approx(6))


def test_render_raises_the_refusal_of_the_newest_view_only(cube: World) -> None:
    bad, camera = FRONT.size(1 << 30, 1), Camera.look_at((0, 0, 7), (0, 0, 0))
    with cube.stream(FRONT, lockstep=True) as stream:
        refused = stream.set_view(bad)
        with pytest.raises(oriel.Error) as raised:
            stream.render(camera)
        assert raised.value.refused_sequence == refused
        stream.set_view(bad)
        stream.set_view(FRONT.size(16, 16))
        assert stream.render(camera).width == 16


@pytest.mark.parametrize("uri", ["x" * 300, "a%00b", "loop"], ids=["long", "nul", "loop"])
def test_an_impossible_name_warns_for_an_image_and_fails_for_a_buffer(
    oriel_world: World, model: Path, uri: str
) -> None:
    (model.parent / "loop").symlink_to("loop")
    document = json.loads(model.read_text(encoding="utf-8-sig"))
    document.update(images=[{"uri": uri}], textures=[{"source": 0}], materials=[{"emissiveTexture": {"index": 0}}])
    model.write_text(json.dumps(document))
    assert [warning.code for warning in oriel_world.import_model(model).warnings] == ["gltf_image_unreadable"]
    model.write_text(json.dumps({**document, "buffers": [{"uri": uri, "byteLength": 36}]}))
    with pytest.raises(oriel.Error, match=f"wall.gltf names '{uri}'"):
        oriel_world.import_model(model)


def test_an_import_merges_unless_it_replaces(oriel_world: World, model: Path) -> None:
    oriel_world.import_model(model)
    oriel_world.edit(Edit().update(Entity("wall/Wall").hidden()))
    oriel_world.import_model(model)
    assert oriel_world.entity("wall/Wall").hidden
    oriel_world.import_model(model, replace=True)
    assert not oriel_world.entity("wall/Wall").hidden


def test_an_export_keeps_its_ids_when_asked(cube: World, tmp_path: Path) -> None:
    file, environment = tmp_path / "saved.glb", cube.client.connection.to_environment(tmp_path)
    subprocess.run([program("oriel"), "export", "--world", cube.id, "-o", file], env=environment, check=True)
    kept, rooted = cube.client.temporary_world(), cube.client.temporary_world()
    kept.import_model(file, keep_ids=True)
    rooted.import_model(file)
    assert (kept.entity("cube").parent, rooted.entity("saved/cube").parent) == ("", "saved")
