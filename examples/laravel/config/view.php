<?php

return ['paths' => [], 'compiled' => base_path('bootstrap/cache')];
