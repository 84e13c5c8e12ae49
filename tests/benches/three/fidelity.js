// Draws the fidelity cases with Khronos's viewer and with three.js: node fidelity.js SHARED_DATA OUTPUT_FOLDER
// Each picture is NAME.khronos.png or NAME.three.png, under PBR Neutral, on black where no environment shows.

import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { chromium } from "playwright-core";

const [data, output] = process.argv.slice(2);
const suite = JSON.parse(await readFile(join(data, "models/fidelity/cameras.json"), "utf8"));
const imports = { three: "/modules/three/build/three.module.js" };

// The next two run in the page. Each returns a function that draws one case.
async function khronos({ environment, fov }) {
  const dist = "/modules/@khronosgroup/gltf-viewer/dist";
  await new Promise((resolve) => {
    document.head.append(
      Object.assign(document.createElement("script"), { src: `${dist}/libs/libktx.js`, onload: resolve }),
    );
  });
  const { GltfView } = await import(`${dist}/gltf-viewer.module.js`);
  const canvas = document.createElement("canvas");
  const view = new GltfView(canvas.getContext("webgl2", { alpha: false, antialias: true }));
  const loader = view.createResourceLoader(undefined, undefined, `${dist}/libs/`);

  // The package lacks its table of sheen's albedo, so that is integrated here from the extension's formula.
  const table = Object.assign(document.createElement("canvas"), { width: 32, height: 32 });
  const paint = table.getContext("2d");
  for (let n = 0; n < 32 * 32; n++) {
    const [nv, alpha] = [((n % 32) + 0.5) / 32, Math.max(((n >> 5) + 0.5) / 32, 0.07) ** 2];
    const mix = (rough, smooth) => rough + (smooth - rough) * (1 - alpha) ** 2;
    const fit = (x) =>
      mix(21.5473, 25.3245) / (1 + mix(3.82987, 3.32435) * x ** mix(0.19823, 0.16801)) +
      mix(-1.9776, -1.27393) * x +
      mix(-4.32054, -4.85967);
    const lambda = (x) => Math.exp(x < 0.5 ? fit(x) : 2 * fit(0.5) - fit(1 - x));
    let albedo = 0;
    for (let k = 0; k < 1024; k++) {
      const [nl, turn] = [((k >> 5) + 0.5) / 32, (Math.PI * ((k % 32) + 0.5)) / 32];
      const vl = nl * nv + Math.cos(turn) * Math.sqrt((1 - nl * nl) * (1 - nv * nv));
      const distribution = (2 + 1 / alpha) * Math.max(1 - (nl + nv) ** 2 / (2 + 2 * vl), 0) ** (0.5 / alpha);
      albedo += (distribution * Math.min(1 / ((1 + lambda(nv) + lambda(nl)) * 4 * nv * nl), 1) * nl) / 1024;
    }
    paint.fillStyle = `color(srgb-linear ${albedo} 0 0)`;
    paint.fillRect(n % 32, n >> 5, 1, 1);
  }
  const light = await loader.loadEnvironment(environment, { lut_sheen_E_file: table.toDataURL() });

  globalThis.draw = async ({ model, eye, target, size, near, show_environment }) => {
    [canvas.width, canvas.height] = size;
    const state = Object.assign(view.createState(), { environment: light, gltf: await loader.loadGltf(model) });
    state.sceneIndex = state.gltf.scene ?? 0;
    Object.assign(state.renderingParameters, {
      clearColor: [0, 0, 0, 1],
      renderEnvironmentMap: show_environment,
      blurEnvironmentMap: false,
    });
    const { Matrix4, Vector3 } = await import("three");
    const pose = new Matrix4().lookAt(new Vector3(...eye), new Vector3(...target), new Vector3(0, 1, 0));
    state.userCamera.transform = new Float32Array(pose.setPosition(...eye).elements);
    Object.assign(state.userCamera.perspective, { yfov: (fov * Math.PI) / 180, znear: near, zfar: 1e4 * near });
    view.renderFrame(state, ...size);
    return canvas.toDataURL();
  };
}

async function three({ environment, fov }) {
  const THREE = await import("three");
  const addons = "/modules/three/examples/jsm";
  const [{ GLTFLoader }, { HDRLoader }, { KTX2Loader }] = await Promise.all(
    ["GLTFLoader", "HDRLoader", "KTX2Loader"].map((name) => import(`${addons}/loaders/${name}.js`)),
  );
  const renderer = new THREE.WebGLRenderer({ antialias: true });
  renderer.toneMapping = THREE.NeutralToneMapping;
  const light = await new HDRLoader().loadAsync(environment);
  light.mapping = THREE.EquirectangularReflectionMapping;
  const ktx2 = new KTX2Loader().setTranscoderPath(`${addons}/libs/basis/`).detectSupport(renderer);
  const loader = new GLTFLoader().setKTX2Loader(ktx2);

  globalThis.draw = async ({ model, eye, target, size, near, show_environment }) => {
    renderer.setSize(...size);
    const scene = new THREE.Scene().add((await loader.loadAsync(model)).scene);
    scene.environment = light;
    scene.background = show_environment ? light : new THREE.Color(0);
    const camera = new THREE.PerspectiveCamera(fov, size[0] / size[1], near, 1e4 * near);
    camera.position.set(...eye);
    camera.lookAt(...target);
    renderer.render(scene, camera);
    return renderer.domElement.toDataURL();
  };
}

const executablePath = process.env.CHROMIUM ?? "/usr/bin/chromium";
const browser = await chromium.launch({ executablePath, args: ["--enable-unsafe-swiftshader"] });
try {
  for (const peer of [khronos, three]) {
    const page = await browser.newPage();
    page.on("pageerror", (error) => console.error(error.message));
    // Every request is answered from here, so the page needs no server and no network.
    await page.route("**/*", (route) => {
      const [, folder, ...rest] = decodeURIComponent(new URL(route.request().url()).pathname).split("/");
      const root = { data, modules: join(import.meta.dirname, "node_modules") }[folder];
      if (root) return route.fulfill({ path: join(root, ...rest) });
      return route.fulfill({
        contentType: "text/html",
        body: `<script type="importmap">${JSON.stringify({ imports })}</script>`,
      });
    });
    await page.goto("http://localhost/");
    await page.evaluate(peer, {
      environment: `/data/models/fidelity/${suite.environment}`,
      fov: suite.vertical_fov_degrees,
    });
    for (const one of suite.cases) {
      const model = `/data/${one.model_in_shared_data ?? `models/${one.model}`}`;
      const picture = await page.evaluate((one) => globalThis.draw(one), { ...one, model });
      await writeFile(join(output, `${one.name}.${peer.name}.png`), picture.split(",")[1], "base64");
    }
    await page.close();
  }
} finally {
  await browser.close();
}
