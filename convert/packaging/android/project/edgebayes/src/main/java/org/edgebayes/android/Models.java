package org.edgebayes.android;

import android.content.Context;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Properties;
import org.edgebayes.Classifier;
import org.edgebayes.Engine;
import org.edgebayes.Segmenter;

/** Opens the packaged models. Keep one for as long as it is needed, then close it. */
public final class Models {
    public static final String SEGMENTER = "segmentation";
    public static final String CLASSIFIER = "classification";
    private static final String FOLDER = "edgebayes";

    private Models() {}

    /** Whether SEGMENTER, or CLASSIFIER, was packaged. */
    public static boolean has(Context context, String model) throws IOException {
        return Arrays.asList(context.getAssets().list(FOLDER)).contains(model + ".tflite");
    }

    public static Segmenter segmenter(Context context) throws IOException {
        return new Segmenter(engine(context, SEGMENTER), manifest(context, SEGMENTER));
    }

    public static Classifier classifier(Context context) throws IOException {
        return new Classifier(engine(context, CLASSIFIER), manifest(context, CLASSIFIER));
    }

    private static Properties manifest(Context context, String model) throws IOException {
        try (InputStream file = context.getAssets().open(FOLDER + "/" + model + ".properties")) {
            Properties manifest = new Properties();
            manifest.load(file);
            return manifest;
        }
    }

    private static Engine engine(Context context, String model) throws IOException {
        try (InputStream file = context.getAssets().open(FOLDER + "/" + model + ".tflite")) {
            byte[] content = new byte[file.available()]; // An asset knows its whole length.
            new DataInputStream(file).readFully(content);
            return new LiteRtEngine(ByteBuffer.allocateDirect(content.length).order(ByteOrder.nativeOrder()).put(content));
        }
    }
}
