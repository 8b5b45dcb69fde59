package org.edgebayes;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;

/** A packaged model. Threads may share one; their calls take turns. */
public abstract class Model implements AutoCloseable {
    private static final String OUTPUT = "output.";

    final Properties manifest;
    private final Engine engine;
    private final Map<String, ByteBuffer> inputs = new HashMap<>();
    private final Map<String, ByteBuffer> outputs = new HashMap<>();
    private boolean closed;

    Model(Engine engine, Properties manifest) {
        this.engine = engine;
        this.manifest = manifest;
        inputs.put("photo", buffer(getSize() * getSize() * 3));
        inputs.put("seed", buffer(4));
        if (!list("sites").isEmpty()) {
            inputs.put("site", buffer(4));
        }
        for (String key : manifest.stringPropertyNames()) {
            if (key.startsWith(OUTPUT)) {
                outputs.put(key.substring(OUTPUT.length()), buffer(4 * Integer.parseInt(manifest.getProperty(key))));
            }
        }
    }

    /** Returns the side of the square that the network sees. */
    public final int getSize() {
        return Integer.parseInt(manifest.getProperty("size"));
    }

    /** Returns whether the model was trained on synthetic photos. */
    public final boolean isSynthetic() {
        return Boolean.parseBoolean(manifest.getProperty("synthetic"));
    }

    @Override
    public final synchronized void close() {
        if (!closed) {
            closed = true;
            engine.close();
        }
    }

    final List<String> list(String key) {
        String lines = manifest.getProperty(key);
        List<String> items = lines.isEmpty() ? Collections.emptyList() : Arrays.asList(lines.split("\n"));
        return Collections.unmodifiableList(items);
    }

    final synchronized Map<String, float[]> run(Photo photo, int seed, int site) {
        if (closed) {
            throw new IllegalStateException("the model is closed");
        }
        rewound(inputs).get("photo").put(photo.square(getSize()));
        inputs.get("seed").putInt(seed);
        if (inputs.containsKey("site")) {
            inputs.get("site").putInt(site);
        }
        engine.run(rewound(inputs), rewound(outputs));
        Map<String, float[]> values = new HashMap<>();
        for (Map.Entry<String, ByteBuffer> output : rewound(outputs).entrySet()) {
            values.put(output.getKey(), new float[output.getValue().capacity() / 4]);
            output.getValue().asFloatBuffer().get(values.get(output.getKey()));
        }
        return values;
    }

    private static Map<String, ByteBuffer> rewound(Map<String, ByteBuffer> buffers) {
        for (java.nio.Buffer buffer : buffers.values()) {
            buffer.rewind();
        }
        return buffers;
    }

    private static ByteBuffer buffer(int bytes) {
        return ByteBuffer.allocateDirect(bytes).order(ByteOrder.nativeOrder());
    }
}
