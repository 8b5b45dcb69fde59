package org.edgebayes;

import java.nio.ByteBuffer;
import java.util.Map;

/** Runs a standalone graph. This is all that the library needs of LiteRT. */
public interface Engine extends AutoCloseable {
    /** Reads {@code inputs} and fills {@code outputs}: direct buffers, by the tensors' names. */
    void run(Map<String, ByteBuffer> inputs, Map<String, ByteBuffer> outputs);

    @Override
    void close();
}
