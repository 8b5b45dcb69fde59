package org.edgebayes;

import java.util.Properties;

/** Outlines lesions. Call it off the main thread. */
public final class Segmenter extends Model {
    public Segmenter(Engine engine, Properties manifest) {
        super(engine, manifest);
    }

    public Segmentation predict(Photo photo) {
        return predict(photo, 0);
    }

    /** The same photo and seed give the same result. */
    public Segmentation predict(Photo photo, int seed) {
        return new Segmentation(run(photo, seed, 0), this, photo.getWidth(), photo.getHeight());
    }
}
