package org.edgebayes.android;

import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import org.edgebayes.Engine;
import org.tensorflow.lite.Interpreter;

/** The only class that calls LiteRT. */
final class LiteRtEngine implements Engine {
    private final Interpreter interpreter;

    LiteRtEngine(ByteBuffer model) {
        interpreter = new Interpreter(model);
    }

    @Override
    public void run(Map<String, ByteBuffer> inputs, Map<String, ByteBuffer> outputs) {
        interpreter.runSignature(new HashMap<String, Object>(inputs), new HashMap<String, Object>(outputs), "predict");
    }

    @Override
    public void close() {
        interpreter.close();
    }
}
